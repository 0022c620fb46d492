//! etymon for Python.
