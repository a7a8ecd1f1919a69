"""What everything plugs into: files, corpora, contracts, statistics, suites and the CLI."""
