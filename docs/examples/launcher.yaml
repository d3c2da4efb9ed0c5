# For Ray's cluster launcher, on machines that you reach by SSH. NOT RUN by us.
#   ray up launcher.yaml && ray attach launcher.yaml
#   . ~/wtban-env/bin/activate && export RAY_AUTH_TOKEN_PATH=~/.ray/auth_token
#   python -m bench.run --address auto --data /data/my_xrays
cluster_name: wtban
provider:
  type: local
  head_ip: HEAD_ADDRESS  # the machine that has the images
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]
auth:
  ssh_user: YOUR_USER
min_workers: 2
max_workers: 2
file_mounts:
  ~/wtban: /path/to/wtban  # the code alone: keep images and studies out of it
  ~/.ray/auth_token: ~/.ray/auth_token  # from `ray get-auth-token --generate`
setup_commands:
  - python3.11 -m venv ~/wtban-env && ~/wtban-env/bin/pip install ~/wtban 'ray[default]'
  - echo '. ~/wtban-env/bin/activate; export RAY_AUTH_MODE=token' >> ~/.bashrc
head_start_ray_commands:
  - ray stop
  - ray start --head --num-cpus 0 --disable-usage-stats --autoscaling-config ~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address $RAY_HEAD_IP:6379
