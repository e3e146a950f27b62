from beltsort.cli.main import main

main()
