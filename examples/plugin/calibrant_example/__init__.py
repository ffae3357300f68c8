"""An example of a package that adds kinds to Calibrant. It need not import Calibrant."""
