from polyvec.cli.app import main

main()
