import runpy
from pathlib import Path


def test_the_support_ticket_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "support_tickets.py"))
    assert capsys.readouterr().out.endswith("Queue: access\n")


def test_the_tagging_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tag_questions.py"))
    assert capsys.readouterr().out.endswith("Tags: ['eggs', 'storage']\n")
