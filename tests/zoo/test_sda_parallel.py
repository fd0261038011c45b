import os
import subprocess
import sys
import threading
import time

import pandas as pd
import psutil

import bayesfactor as bf


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cohort, local_cluster):

    killed = []

    def kill_a_busy_worker():
        for _ in range(6000):
            for worker in list(cluster.scheduler.workers.values()):
                if any(str(task.key).startswith("_call") for task in list(worker.processing)):
                    time.sleep(0.5)
                    psutil.Process(cluster.workers[worker.name].pid).kill()
                    return killed.append(worker.name)
            time.sleep(0.01)

    with local_cluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        remote = bf.fit_sda(cohort.expression, runs=3, scheduler=cluster.scheduler_address)
        killer.join()
    assert killed
    local = bf.fit_sda(cohort.expression, runs=3)
    pd.testing.assert_frame_equal(remote.scores, local.scores, atol=1e-3)
    pd.testing.assert_frame_equal(remote.pip, local.pip, atol=1e-3)


def test_genes_shared_among_devices_give_the_same_fit(cohort_files, sda_fit, tmp_path):
    command = [sys.executable, "-m", "bayesfactor", "sda", *cohort_files, "--devices", "3", "--out", tmp_path]
    subprocess.run(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}, check=True)
    sharded = bf.load(tmp_path)
    pd.testing.assert_frame_equal(
        sharded.scores, sda_fit.scores, atol=0.02, check_index_type=False, check_column_type=False
    )
    assert abs(sharded.history.iloc[-1] - sda_fit.history.iloc[-1]) < 0.5
