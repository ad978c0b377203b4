from ari.main import main

main()
