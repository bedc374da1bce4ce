from ring2_harness.cli import main

main()
