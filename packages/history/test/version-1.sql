-- A history as version 1 of the schema stores it, in SQL that both databases take. It never changes.
create table sluice_history (schema_version integer not null, begins bigint not null, recorded_until bigint not null, closed_term integer);
create table sluice_gaps (since bigint primary key, until bigint not null);
create table sluice_runs (admitted bigint not null, released bigint, length_class integer not null, id text not null, namespace text not null, username text not null, local_queue text not null, cluster_queue text not null, job text not null, workload text not null, state text not null, details text not null, constraint sluice_runs_key primary key (admitted, id));
create index sluice_runs_namespace on sluice_runs (namespace, admitted);
create index sluice_runs_username on sluice_runs (username, admitted);
create index sluice_runs_local_queue on sluice_runs (local_queue, admitted);
create index sluice_runs_cluster_queue on sluice_runs (cluster_queue, admitted);
create index sluice_runs_job on sluice_runs (job, admitted);
create index sluice_runs_workload on sluice_runs (workload, admitted);
create index sluice_runs_state on sluice_runs (state, admitted);
create index sluice_runs_length_class on sluice_runs (length_class, admitted);
create table sluice_days (day integer not null, terms integer not null, amount_seconds double precision not null, id text not null, namespace text not null, username text not null, local_queue text not null, cluster_queue text not null, labels text not null, flavor text not null, resource text not null, constraint sluice_days_key primary key (day, id));
insert into sluice_history values (1, 1798761600, 1798768800, null);
insert into sluice_gaps values (1798762000, 1798762020);
insert into sluice_runs values (1798761600, 1798768800, 7, 'uid/1', 'team', 'ada', 'main', 'vision', 'job/train', 'job-train-1a2b3', 'Succeeded', '{"workloadUid":"uid","attempt":1,"kind":"Job","priority":0,"labels":{"team":"x"},"pods":2,"charges":[["h100","gpu",2]],"changes":[{"at":1798765200,"charges":[["h100","gpu",1]]}],"borrowed":false,"submitted":1798761600,"estimated":false}');
insert into sluice_days values (20819, 2, 10800, 'MPl4tnGpmkaHd1Nq6j-ghs', 'team', 'ada', 'main', 'vision', '{"team":"x"}', 'h100', 'gpu');
