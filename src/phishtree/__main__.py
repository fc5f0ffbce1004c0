from phishtree.cli import main

main()
