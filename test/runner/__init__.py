"""The test runner: lists say what to run, launch says how, process runs it, verdict judges."""
