from proveout_cli.main import main

main()
