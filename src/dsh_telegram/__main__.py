from dsh_telegram.cli import main

main()
