from bench.machine import describe_machine


def test_a_board_is_named_with_its_extensions_and_governor(tmp_path):
    files = {
        "proc/cpuinfo": "processor\t: 0\nFeatures\t: fp asimd asimddp\nCPU part\t: 0xd0b\n",
        "proc/device-tree/model": "A Board Rev 1.0\0",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    description = describe_machine(tmp_path)
    assert description.startswith("A Board Rev 1.0 (")
    assert description.endswith(" cores, asimddp, governor: ondemand)")
