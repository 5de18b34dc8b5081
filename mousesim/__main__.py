from mousesim.cli import as_process

if __name__ == "__main__":
    as_process()
