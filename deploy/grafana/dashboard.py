"""The Grafana dashboard. After a change, run this file to write dashboards/moodstream.json."""

from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BigValueGraphMode,
    BigValueTextMode,
    GraphThresholdsStyleMode,
    LegendDisplayMode,
    LegendPlacement,
    VizOrientation,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DataSourceRef,
    Threshold,
    ThresholdsMode,
    VariableRefresh,
)

FILE = Path(__file__).with_name("dashboards") / "moodstream.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")
# Every worker reports every partition's lag.
LAG = "max by (partition) (moodstream_lag)"
SKIPPED = 'skipped_total{reason!="repeat"}'


def keeping_up():
    return [
        number("Lag", "Writings not yet scored, measured at the broker.", f"sum({LAG})"),
        number("Writings a second", "Scored by all workers.", rate("writings_total")),
        number(
            "Delay, 95th percentile",
            "From a writing's arrival at the broker until its batch's alerts are published.",
            quantile(0.95, "delay_seconds"),
            "s",
        ),
        number("Writings scored", "In the time range shown.", total("writings_total")),
        chart(
            "Lag by partition",
            "Growth on all calls for more workers; on a few, look at their worker.",
            {
                "partition {{partition}}": LAG,
            },
        ),
        chart(
            "Throughput",
            "Records a second. Skipped ones are repeats, or of an erased or expired subject.",
            {
                "scored": rate("writings_total"),
                "skipped: {{reason}}": rate("skipped_total", "reason"),
            },
        ),
        chart(
            "End-to-end delay",
            "From the broker's timestamp until the batch is published.",
            {
                "median": quantile(0.5, "delay_seconds"),
                "99th percentile": quantile(0.99, "delay_seconds"),
            },
            "s",
        ),
        chart(
            "Time by stage",
            "Seconds spent in each stage per second, over all workers.",
            {
                "{{stage}}": rate("stage_seconds_sum", "stage"),
            },
            "s",
            span=12,
        ),
        chart(
            "Batch size",
            "Batches grow with the backlog, up to their limit.",
            {
                "median": quantile(0.5, "batch_size"),
                "99th percentile": quantile(0.99, "batch_size"),
            },
            span=12,
        ),
    ]


def healthy():
    return [
        number("Ready workers", "They have their model and reach Kafka and Redis.", "sum(moodstream_ready)").thresholds(
            steps("red", 1, "green")
        ),
        number(
            "Model",
            "More than one name means that a promotion has not reached every worker.",
            "count by (model, decider) (moodstream_model_info)",
            legend="{{model}} {{decider}}",
        ).text_mode(BigValueTextMode.NAME),
        number(
            "Not scored",
            "Records rejected or skipped in the time range shown, apart from exact repeats.",
            f"{total('rejects_total')} + {total(SKIPPED)}",
        ).thresholds(steps("green", 1, "orange")),
        number(
            "Lost to retention",
            "Records that Kafka deleted before they were counted. It should be 0.",
            "sum(moodstream_unread_records_total)",
        ).thresholds(steps("green", 1, "red")),
        chart(
            "Not scored, or not in full",
            "Records a second. A cut writing is too long to read whole, and an unreadable one is in another language.",
            {
                "rejected: {{reason}}": rate("rejects_total", "reason"),
                "skipped: {{reason}}": rate(SKIPPED, "reason"),
                "{{reason}}": rate("partly_read_total", "reason"),
            },
        ),
        chart(
            "Recoveries",
            "Events a second from which the workers recovered by themselves.",
            {
                "retry: {{service}}": rate("retries_total", "service"),
                "conflicting save": rate("conflicts_total"),
                "rebuild from the topic": rate("rebuilds_total"),
            },
        ),
        chart(
            "Partitions by worker",
            "A worker with none is a spare.",
            {
                "{{instance}}": "moodstream_assigned_partitions",
            },
        ),
        chart(
            "Worker memory",
            "It should be flat. GPU memory is 0 on a CPU.",
            {
                "{{instance}}": "process_resident_memory_bytes and on (instance) moodstream_ready",
                "{{instance}} GPU": "moodstream_gpu_memory_bytes",
            },
            "bytes",
            span=12,
        ),
        chart(
            "Redis memory",
            "At its limit Redis refuses writes, and the workers wait. A limit of 0 is none.",
            {
                "used": "max(moodstream_redis_memory_bytes)",
                "limit": "max(moodstream_redis_memory_limit_bytes)",
            },
            "bytes",
            span=12,
        ),
    ]


def finding():
    return [
        number("Alerts", "In the time range shown.", total("alerts_total", "condition"), legend="{{condition}}")
        .text_mode(BigValueTextMode.VALUE_AND_NAME)
        .span(8)
        .height(8),
        chart(
            "Alerts per 1,000 writings",
            "The reviewers' load, apart from the volume of input.",
            {
                "{{condition}}": f"1000 * {rate('alerts_total', 'condition')} / scalar({rate('writings_total')})",
            },
        ),
        chart(
            "Moods",
            "DMEM's scores of windows, from 0 to 1.",
            {
                "{{condition}}, median": quantile(0.5, "mood", "condition"),
                "{{condition}}, 99th percentile": quantile(0.99, "mood", "condition"),
            },
        ).max(1),
        chart(
            "Urgent alerts and follow-ups",
            "An hour. Held ones were over the limit of one follow-up an hour for their subject, and were not sent.",
            {
                "urgent": f"3600 * {rate('urgent_alerts_total')}",
                "follow-ups": f"3600 * {rate('follow_ups_total')}",
                "held": f"3600 * {rate('held_follow_ups_total')}",
            },
            span=24,
        ),
    ]


def reviewing():
    # Consoles that share a database all report the same figures.
    def console(name, by):
        return f"max by ({by}) (moodstream_console_{name})"

    def waiting(name, urgency):
        return f'max(moodstream_console_{name}{{urgency="{urgency}"}})'

    return [
        number("Urgent cases open", "With no verdict yet.", waiting("open_cases", "urgent")),
        number(
            "Longest urgent wait", "Of a case that nobody is on.", waiting("longest_wait_seconds", "urgent"), "s"
        ).thresholds(steps("green", 600, "red")),
        number("Routine cases open", "With no verdict yet.", waiting("open_cases", "routine")),
        number("Longest routine wait", "Of a case that nobody is on.", waiting("longest_wait_seconds", "routine"), "s"),
        chart("Backlog", "Open cases that nobody is on.", {"{{urgency}}": console("waiting_cases", "urgency")}),
        chart(
            "Time to first look",
            "From an alert until its case was opened, over the last 7 days.",
            {"{{urgency}}, {{percentile}}th percentile": console("first_look_seconds", "urgency, percentile")},
            "s",
        ),
        chart(
            "Alerts confirmed",
            "Of the last 7 days' alerts with a verdict other than unsure, the share that were a concern of that kind.",
            {"{{condition}}, {{model}}": console("confirmed_ratio", "condition, model")},
            "percentunit",
        ),
        chart(
            "Alerts a day, by budget",
            "Measured at the present budget, and estimated at the others.",
            {"{{budget}}": console("alerts_a_day", "budget")},
            span=12,
        ),
        chart(
            "HTTP intake",
            "Writings a second. Rejected and unconfirmed ones were not screened.",
            {"{{result}}": rate("intake_writings_total", "result")},
            span=12,
        ),
    ]


def drifted():
    share = 'avg by (tenth) (moodstream_mood_share{{condition="$condition", source="{}"}})'
    return [
        chart(
            "Drift",
            "Total variation distance of recent moods from those on validation, after 200 writings.",
            {
                "{{condition}}": "avg by (condition) (moodstream_mood_drift)",
            },
        )
        .max(1)
        .thresholds(steps("green", 0.25, "red"))
        .thresholds_style(common.GraphThresholdsStyleConfig().mode(GraphThresholdsStyleMode.DASHED)),
        bars("Recent moods: $condition", "The share of recent moods in each tenth.", share.format("recent")),
        bars("Moods on validation: $condition", "The same when the bundle was validated.", share.format("validation")),
    ]


def rate(metric, by=""):
    return f"sum by ({by}) (rate(moodstream_{metric}[$__rate_interval]))"


def total(metric, by=""):
    return f"round(sum by ({by}) (increase(moodstream_{metric}[$__range])))"


def quantile(q, histogram, by=""):
    return f"histogram_quantile({q}, {rate(f'{histogram}_bucket', f'le, {by}' if by else 'le')})"


def steps(below, limit, above):
    levels = [Threshold(color=below), Threshold(value=limit, color=above)]
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(levels)


def query(expression, legend, ref="A"):
    return prometheus.Dataquery().expr(expression).legend_format(legend).ref_id(ref)


def panel(kind, title, description, unit):
    # Without thresholds of its own, Grafana turns any value above 80 red.
    plain = dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(color="blue")])
    return kind.Panel().title(title).description(description).datasource(SOURCE).unit(unit).thresholds(plain)


def number(title, description, expression, unit="short", legend="__auto"):
    shown = panel(stat, title, description, unit).span(6).height(4).graph_mode(BigValueGraphMode.NONE)
    shown.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).no_value("–")
    return shown.with_target(query(expression, legend).instant())


def chart(title, description, series, unit="short", span=8):
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    shown = panel(timeseries, title, description, unit).span(span).height(8).min(0)
    shown.legend(legend.placement(LegendPlacement.BOTTOM))
    for ref, (name, expression) in zip("ABCDEF", series.items(), strict=False):
        shown.with_target(query(expression, name, ref).range())
    return shown


def bars(title, description, expression):
    shown = panel(bargauge, title, description, "percentunit").span(8).height(8).min(0).max(1)
    shown.orientation(VizOrientation.VERTICAL).reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    # Prometheus sorts a range query's series by label, and an instant query's not at all.
    return shown.with_target(query(expression, "{{tenth}}").range())


def render():
    board = (
        dashboard.Dashboard("moodstream")
        .uid("moodstream")
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("source").label("Prometheus").type("prometheus"))
        .with_variable(
            dashboard.QueryVariable("condition")
            .label("Condition")
            .datasource(SOURCE)
            .query("label_values(moodstream_alerts_total, condition)")
            .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        )
    )
    rows = {
        "Is it keeping up?": keeping_up(),
        "Is it healthy?": healthy(),
        "What is it finding?": finding(),
        "Are the reviewers keeping up?": reviewing(),
        "Has the input drifted from what the model was validated on?": drifted(),
    }
    ids = count(1)
    for question, panels in rows.items():
        board.with_row(dashboard.Row(question).id(next(ids)))
        for each in panels:
            board.with_panel(each.id(next(ids)))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    FILE.write_text(render())
