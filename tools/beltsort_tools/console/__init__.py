"""The web console. It presents what the commands do, and holds no logic of its own."""
