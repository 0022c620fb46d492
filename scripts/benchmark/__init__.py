"""Times etymon's features through each interface, beside their peers. See docs/speed.md."""
