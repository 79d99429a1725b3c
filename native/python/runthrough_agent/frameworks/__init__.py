"""One driver for each framework. `driver.choose` finds them by their `FRAMEWORK`."""
