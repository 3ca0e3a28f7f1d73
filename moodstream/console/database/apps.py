from django.apps import AppConfig


class Console(AppConfig):
    name = "moodstream.console.database"
    label = "console"
