"""The review console and HTTP intake.

Each part imports only those above it.

    config, site    what one console is set to do, and opening Django on that
    database/       the tables and their migrations
    review/         cases, claims and verdicts, and the words behind a case
    feeds/          Kafka's topics into the database
    admin/          accounts, figures, exports and erasure
    intake/         a request's body onto the writings topic
    running         what requests share
    web/            the pages, and POST /writings
    server          the process

Only `config` and `site` can be imported before `site.open_database` has run.
"""
