import subprocess
import sys


def test_counts_go_to_standard_output_and_notes_to_standard_error(cli, write):
    path = write("who,task_id,human_minutes,score\n=a,t,0.1,0.9\n=a,t,0.1,\nb,t,0.1,1\n")
    options = ["--column", "agent=who", "--threshold", 0.5, "--errors", "drop", "--suite", "s"]
    run = cli("read", path, *options, "--exclude-agent", "b")
    assert run.status == 0
    assert run.out == (
        "agent,model,scaffold,task_id,task_family,human_minutes,n_successes,n_runs,release_date,"
        "suite,cheating,errors\n'=a,'=a,,t,t,0.1,1,1,,s,unknown,drop\n"
    )
    assert "errored_runs" in run.err
    assert cli("read", write(run.out, "again.csv")).out == run.out


def test_bad_input_exits_2_and_prints_no_table(cli, write):
    path = write("agent,task_id,human_minutes,score\na,t,0,1\n")
    for arguments, cause in [([], "row 2"), (["--column", "agent"], "OURS=THEIRS")]:
        run = cli("read", path, *arguments)
        assert (run.status, run.out) == (2, "")
        assert cause in run.err


def test_a_plain_csv_loads_no_other_reader(counts, write):
    script = (
        "import sys, bayes_horizon; bayes_horizon.read(sys.argv[1]);"
        "print({'requests', 'yaml', 'inspect_ai', 'python_calamine', 'pymc'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(counts.to_csv())]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
