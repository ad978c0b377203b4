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

# A command's processes carry this mark, even those that leave its process group.
mark=ARI_BATCH_JOB={{ name }}
end_processes() {
  for file in $(grep -lzsxF "$mark" /proc/[0-9]*/environ); do kill -KILL "${file//[^0-9]/}" 2>/dev/null; done
}
trap 'end_processes; kill $guard 2>/dev/null; end failed 143' TERM INT USR2 XCPU
trap : USR1

run_command() {
  date +%s.%N >"$1/began"
  env "$mark" timeout -k 2 "$2" bash "$1/enter.sh" command.sh </dev/null 3>&- &
  wait $! 2>/dev/null
  echo "$? $(date +%s.%N)" >"$1/ended"
  kill -KILL -- -$! 2>/dev/null
  end_processes
}

watch_over() {
  while sleep 1; do
    (( ticks++ % 10 )) || echo "$SECONDS" >pulse
    [ -d "$PWD/started" ] || kill -TERM $$  # the job was withdrawn
    [ -z "$(find "$1/stdout" "$1/stderr" -size +{{ flood_bytes }}c)" ] || { touch "$1/flooded"; end_processes; }
    [ ! -e "$1/ended" ] || { sleep 5; kill -USR1 $$; }  # something still holds its output open
  done
}

run_step() {
  watch_over "$1" >/dev/null 2>&1 &
  guard=$!
  # Through pipes, since a command that opens /dev/stderr would empty a file.
  { run_command "$@" 2>&1 >&3 | cat >"$1/stderr"; } 3>&1 | cat >"$1/stdout" &
  wait $!
  while [ ! -e "$1/ended" ] && kill -0 $! 2>/dev/null; do wait $!; done
  kill $guard 2>/dev/null
  read -r code _ <"$1/ended" || code=1
  [ "$code" = 0 ] || worst=$code
}

timeout 30 bash 0/enter.sh probe.sh >hardware 2>/dev/null
worst=0
{% for seconds in limits %}
run_step {{ loop.index0 }} {{ seconds }}
{% endfor %}
[ $worst = 0 ] && end ok 0
end failed $worst
