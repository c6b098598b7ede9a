from ed_assist.web.navigation import show_app

show_app()
