"""Gives MAVEN's ten commonest types a guideline, for `prompt-description`. They are model-written.

Usage: python -m benchmarks.maven_descriptions PROJECT
"""

import sys

from ed_assist import Project

DESCRIPTIONS = {
    "Causation": "One thing causes or leads to another.",
    "Process_start": "A process or an event begins.",
    "Attack": "Someone attacks, bombs or invades a target.",
    "Hostile_encounter": "Two sides fight in a battle or a war.",
    "Catastrophe": "A storm, an accident or another disaster strikes.",
    "Motion": "Something moves from one place to another.",
    "Competition": "People compete in a game or a tournament.",
    "Social_event": "People gather for a festival or a show.",
    "Killing": "Someone or something kills a person.",
    "Process_end": "A process or an event comes to an end.",
}

if __name__ == "__main__":
    project = Project(sys.argv[1])
    for name, description in DESCRIPTIONS.items():
        project.set_event_type(name, description)
