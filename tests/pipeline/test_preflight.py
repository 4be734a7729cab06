import re


def test_the_paper_profile_lists_all_that_is_missing_and_its_cost_before_any_work(checkout, in_process, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("visaudit.pipeline.preflight.requirements.get_token", lambda: None)
    monkeypatch.setattr("visaudit.pipeline.preflight.requirements.revision", lambda _: None)
    monkeypatch.setattr("visaudit.pipeline.preflight.estimates._operations", lambda *_: 10**9)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-123")
    checkout.edit_params(lambda profiles: profiles["paper"]["needs"].update(disk_gigabytes=10**9))

    status, report, error = in_process(checkout, "reproduce", "paper")
    assert status == 2 and "nothing was started" in error and not (checkout.root / "results").exists()
    missing = set(re.findall(r"MISSING (.+?): ", report)) - {"WordNet"}
    assert missing == {
        *("GPU memory", "disk", "rival10", "dogs", "resnet18_places365.pth.tar", "categories_places365.txt"),
        *("diffusers:black-forest-labs/FLUX.1-dev", "ANTHROPIC_API_KEY"),
    }
    assert "cub: will be downloaded" in report and "dummy-key" not in report
    # 1,000 + 1,000 + 3 × (200 + 75) conversations, of 5,000 to 300,000 tokens, at $5 a million.
    assert re.search(r"find: .* hours, \$71 to \$4,238\n +\(2,825 conversations", report)
    assert re.search(r"reliance_systems: .* hours, \$", report) and "train_leakage: " in report
