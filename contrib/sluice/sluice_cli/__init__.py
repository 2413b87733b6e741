"""The sluice command: launches, checks, watches and tunes jobs that use Sluice."""
