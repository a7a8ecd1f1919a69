"""`witbench ratings`."""

from cyclopts import App

# By name, so that importing and reporting do not wait for Inspect to load.
_COMMANDS = {
    "export": ("ratings_collect:export", "Write a blind, shuffled sheet for each rater."),
    "serve": ("ratings_collect:serve", "Serve a rating page."),
    "status": ("ratings_report:status", "Show how far a study has come, and if that is enough."),
    "import": ("ratings_import:import_files", "Store the ratings of sheets or other files."),
    "pairs": ("preference_pairs:pairs", "Write votes or ratings as preference pairs for TRL."),
    "exclude": ("ratings_import:exclude", "Leave raters out of reports and boards."),
    "report": ("ratings_report:report", "Give means, agreement, rater quality and tests."),
}

app = App(name="ratings")
for _name, (_target, _help) in _COMMANDS.items():
    app.command(f"witbench.harness.commands.{_target}", name=_name, help=_help)
