_target_: bench.sweep.trackers.MLflow
folder: ${output_dir}/mlflow
uri: null  # a tracking server; else a database in that folder, whatever MLFLOW_TRACKING_URI says
experiment: skewbench
