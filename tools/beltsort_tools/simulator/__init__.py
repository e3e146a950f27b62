"""A seeded belt, camera and air jets, with a judge."""
