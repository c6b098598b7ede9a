from ed_assist.cli import main

main()
