from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page

project = open_project_page("Adjudicate")
session.require_no_round(project)
review.show_adjudication(project, session.require_reviewer())
