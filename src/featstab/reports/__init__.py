"""From result tables to charts, the HTML report, the terminal and MLflow."""
