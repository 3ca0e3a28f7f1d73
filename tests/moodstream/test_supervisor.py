import pytest

from agents.settings import SettingError
from moodstream.supervisor import metrics_ports, share_of_cores


def test_a_chosen_port_is_the_first_of_a_row_and_otherwise_each_worker_finds_its_own():
    assert [metrics_ports(first, 2) for first in (9464, 0, None)] == [[9464, 9465], [0, 0], [None, None]]
    with pytest.raises(SettingError, match="room for 2 ports"):
        metrics_ports(65535, 2)


@pytest.mark.parametrize(("cores", "processes", "threads"), [(16, 4, "4"), (8, 3, "2"), (2, 4, "1")])
def test_the_workers_divide_the_cores(cores, processes, threads):
    assert set(share_of_cores(cores, processes).values()) == {threads}
