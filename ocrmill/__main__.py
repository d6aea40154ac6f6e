from ocrmill.app.cli.main import main

main()
