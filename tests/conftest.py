import gc


def pytest_collection_finish():
    """Spare the garbage collector from searching the libraries and the tests over and over."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
