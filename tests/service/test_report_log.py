from gitops.service.report_log import ReportLog
from gitops.sync.reporting.report import Outcome, Report, UnitReport


def test_a_warning_is_logged_when_it_begins_and_not_on_every_tick(caplog):
    reports = ReportLog()

    def logged(revision, *warnings):
        caplog.clear()
        unit = UnitReport("apps/web", Outcome.APPLIED, warnings=list(warnings))
        reports.write(Report(revision, [unit]), seconds=0)
        return [record.message for record in caplog.records if record.levelname == "WARNING"]

    assert logged("1") == []
    assert logged("1", "down") == ["down"]
    assert logged("1", "down") == []
    assert logged("2", "down") == ["down"]
    assert logged("2") == []
    assert logged("2", "down") == ["down"]
