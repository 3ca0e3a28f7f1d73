"""The review console and HTTP intake.

    config, site, server    settings, opening Django on them, and the process that serves
    database/               the tables and their migrations
    feeds/                  Kafka's topics into the database
    review/                 cases, claims and verdicts, and the words behind a case
    admin/                  accounts, figures, exports and erasure
    intake/                 POST /writings
    web/                    the pages

Only `config` and `site` can be imported before `site.open_database` has run.
"""
