"""The real core, engine and store, in a world whose clock and luck come from one seed."""
