"""The screens of the web app, one a file. Streamlit runs each as a script."""
