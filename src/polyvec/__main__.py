from polyvec.cli.app import main

if __name__ == "__main__":  # the workers of a local cluster import this again
    main()
