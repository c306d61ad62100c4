"""One expert a file. `../catalog.pyx` lists them."""
