from ed_assist.web import review as desk
from ed_assist.web import session
from ed_assist.web.navigation import open_project_page

project = open_project_page("Adjudicate")
session.require_no_round(project)
desk.adjudicate(project, session.require_reviewer())
