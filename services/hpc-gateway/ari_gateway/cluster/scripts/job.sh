#!/bin/bash -l
{% for directive in directives %}
{{ directive }}
{% endfor %}

cd {{ folder }} || exit
id=${{ dialect.id_variable }}
end() { echo "$1" >finished.part; mv finished.part finished; exit "$2"; }

# Only the first start may run anything: a second would find files that are no longer the request's.
if ! mkdir started 2>/dev/null; then
  [ "$(cat started/id)" = "$id" ] || exit 0
  touch restarted; end failed 1
fi
echo "$id" >started/id
printf '%s\n' "queue=${{ dialect.queue_variable }}" "nodes={{ dialect.nodes_expression }}" "start=$(date +%s.%N)" >facts
export SLURM_EXPORT_ENV=ALL ${SLURM_CPUS_PER_TASK:+SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK}
umask 077
trap 'kill -KILL -- -$step $guard 2>/dev/null; end failed 143' TERM INT USR2 XCPU

watch_over() {
  while sleep 1; do
    [ -d "$PWD/started" ] || kill -TERM $$
    [ -z "$(find "$1/stdout" "$1/stderr" -size +{{ flood_bytes }}c)" ] || { touch "$1/flooded"; kill -KILL -- -$step; }
  done
}

run_step() {
  date +%s.%N >"$1/began"
  timeout -k 5 "$2" bash "$1/enter.sh" command.sh </dev/null >"$1/stdout" 2>"$1/stderr" &
  step=$!
  watch_over "$1" >/dev/null 2>&1 &
  guard=$!
  wait $step 2>/dev/null
  code=$?
  echo "$code $(date +%s.%N)" >"$1/ended"
  kill -KILL -- -$step 2>/dev/null
  kill $guard 2>/dev/null
  [ $code = 0 ] || worst=$code
}

timeout 30 bash 0/enter.sh probe.sh >hardware 2>/dev/null
worst=0
{% for seconds in limits %}
run_step {{ loop.index0 }} {{ seconds }}
{% endfor %}
[ $worst = 0 ] && end ok 0
end failed $worst
