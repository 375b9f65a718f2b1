from pipeline.cli.main import run_process

run_process()
