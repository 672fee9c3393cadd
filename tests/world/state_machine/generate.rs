//! Random commands, topologies and bystanders. A sequence draws on few names, so that they meet.

use fastrand::Rng;
use serde_json::{Value, json};

use super::litter;
use super::model::{NameField, Naming, Typed};
use crate::world::fake::{Container, Fault, FaultKind, World};
use crate::world::invoke::{Command, Input, StartFlags};
use crate::{Existing, FailureMode, KubeconfigServer, LogsWhen, NodeSelector};

/// Each is alike to another, or the start of one, or what `clusters` makes of one.
const NAME_FAMILIES: [[&str; 3]; 3] = [
    ["kind", "east", "west"],
    ["e2e", "e2e-east", "e2e-worker"],
    ["us", "us-east", "us-east-west"],
];
const PORTS: [u16; 3] = [8080, 8081, 5001];
const NETWORKS: [&str; 3] = ["kind", "own", "extra"];

pub enum Move {
    /// Something that was done without kind-config.
    Bystander(String),
    /// One command, or two at once.
    Commands(Vec<Typed>),
}

pub struct Generator {
    random: Rng,
    names: [&'static str; 3],
    /// The arguments of the last command, which the next often repeats.
    last: Option<(Naming, Value, bool)>,
    /// Whether a `run` was to be killed, so that there may be an orphan to look for.
    has_killed: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            names: random.choice(NAME_FAMILIES).unwrap(),
            random,
            last: None,
            has_killed: false,
        }
    }

    pub fn length(&mut self) -> usize {
        self.random.usize(5..=12)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn name(&mut self) -> &'static str {
        self.names[self.random.usize(..5).saturating_sub(2)]
    }

    pub fn next_move(&mut self, world: &World) -> Move {
        if self.chance(25) {
            return Move::Bystander(self.bystander(world));
        }
        let clusters = world.engine().clusters();
        for cluster in clusters {
            litter::leave(&mut world.engine(), &cluster);
        }
        let has_cluster = self.last.as_ref().is_some_and(|(naming, ..)| {
            let targets = naming.targets();
            !targets.is_empty()
                && targets
                    .iter()
                    .all(|name| world.engine().clusters().contains(name))
        });
        let first = if has_cluster && self.chance(45) {
            self.on_last_cluster()
        } else {
            self.typed()
        };
        let second = match self.random.u32(..20) {
            0..14 => return Move::Commands(vec![first]),
            14..17 => self.typed(),
            // These are the races that users meet most.
            17 => Typed {
                fault: None,
                ..first.clone()
            },
            _ => cleanup_by_another(self.chance(30)),
        };
        Move::Commands(vec![first, second])
    }

    fn bystander(&mut self, world: &World) -> String {
        let (name, port, network) = (
            self.pick(&self.names.clone()),
            self.pick(&PORTS),
            self.pick(&NETWORKS),
        );
        match self.random.u32(..12) {
            0..4 => {
                world.kind_create(name, "nodes: [{role: control-plane}]");
                format!("kind create cluster --name {name}")
            }
            4 => {
                world.kind_delete(name);
                world.kind_create(name, "nodes: [{role: control-plane}]");
                format!("kind delete cluster --name {name}, and create it again")
            }
            5 | 6 => {
                let mut engine = world.engine();
                let name = self.pick(&[
                    format!("{name}-worker"),
                    "kind-registry".into(),
                    "database".into(),
                ]);
                let networks = Vec::from_iter(
                    engine
                        .networks
                        .contains_key(network)
                        .then(|| network.into()),
                );
                // The name may be taken.
                let _ = engine.run(Container {
                    name: name.clone(),
                    image: "postgres:17".into(),
                    networks,
                    ..Container::default()
                });
                format!("docker run --name {name} --network {network} postgres:17")
            }
            7 => {
                let mut engine = world.engine();
                if !engine.networks.contains_key(network) {
                    engine.create_network(None, network, Vec::new(), Vec::new());
                }
                format!("docker network create {network}")
            }
            11 => {
                world.engine().end_harness();
                "the harness ends".into()
            }
            8 => {
                for node in world
                    .engine()
                    .containers
                    .iter_mut()
                    .filter(|each| each.cluster() == Some(name))
                {
                    node.halt();
                }
                format!("docker stop the nodes of {name}")
            }
            _ => {
                let mut engine = world.engine();
                if !engine.is_port_taken(port) {
                    engine.host_ports.insert(port);
                }
                format!("a program tries to listen on port {port}")
            }
        }
    }

    fn typed(&mut self) -> Typed {
        let (mut naming, mut fields, mut has_own_kubeconfig) = match self.last.take() {
            Some(last) => last,
            None => (self.naming(), self.fields(), false),
        };
        match self.random.u32(..20) {
            0..4 => (naming, has_own_kubeconfig) = (self.naming(), self.chance(20)),
            4..8 => fields = self.fields(),
            8..11 => json_patch::merge(
                &mut fields,
                &json!({"pools": {"w": self.changeable_in_place()}}),
            ),
            _ => {}
        }
        self.last = Some((naming.clone(), fields.clone(), has_own_kubeconfig));
        if !naming.keys.is_empty() && self.chance(6) {
            naming.is_misspelt = true;
        }
        let input = Input {
            has_own_kubeconfig,
            is_other_file: self.chance(8),
            ..input(&naming, fields)
        };
        let mut fault = self.fault();
        let command = self.command();
        if matches!(command, Command::Run { .. }) && self.chance(25) {
            fault = Some(Fault {
                after_calls: self.random.usize(8..30),
                kind: FaultKind::Kill,
            });
            self.has_killed = true;
        }
        Typed {
            command,
            naming,
            input,
            fault,
        }
    }

    /// A command for the nodes of the last command's cluster, with a topology that differs in its pools at most.
    fn on_last_cluster(&mut self) -> Typed {
        let (naming, mut fields, has_own_kubeconfig) = self.last.take().unwrap();
        match self.random.u32(..8) {
            0..4 => fields["pools"]["w"]["count"] = self.random.u32(..4).into(),
            4 => {
                fields["pools"]["v"] =
                    self.pick(&[json!(0), json!({"count": 2, "zones": ["a", "b"]})]);
            }
            _ => {}
        }
        self.last = Some((naming.clone(), fields.clone(), has_own_kubeconfig));
        let command = match self.random.u32(..14) {
            0 => Command::Stop,
            1 => Command::Start,
            2..6 => self.fail(),
            6 | 7 => Command::Recover(
                self.chance(25)
                    .then(|| vec![format!("{}-worker", self.name())]),
            ),
            8 => Command::Reset(StartFlags::reset()),
            9 | 10 => Command::Apply {
                dry_run: self.chance(20),
                taints: false,
                rerun: false,
            },
            _ => Command::Up(StartFlags::existing(
                self.pick(&[Existing::Reuse, Existing::ReuseOrRecreate]),
            )),
        };
        Typed {
            command,
            input: Input {
                has_own_kubeconfig,
                is_other_file: self.chance(30),
                ..input(&naming, fields)
            },
            naming,
            fault: self.fault(),
        }
    }

    fn fault(&mut self) -> Option<Fault> {
        let kinds = [
            FaultKind::FailsBefore,
            FaultKind::FailsAfter,
            FaultKind::KeepsFailing,
            FaultKind::Interrupt,
            FaultKind::Kill,
        ];
        let most_calls = self.pick(&[6, 25, 50, 90]);
        self.chance(35).then(|| Fault {
            after_calls: self.random.usize(..most_calls),
            kind: self.pick(&kinds),
        })
    }

    fn command(&mut self) -> Command {
        let number = if self.has_killed && self.chance(30) {
            self.random.u32(15..18)
        } else {
            self.random.u32(..29)
        };
        match number {
            0..8 => Command::Up(self.start_flags()),
            8..12 => Command::Run {
                flags: StartFlags {
                    kind_args: Vec::new(),
                    has_owner: false,
                    ..self.start_flags()
                },
                succeeds: self.chance(70),
            },
            12 | 13 => Command::Apply {
                dry_run: self.chance(30),
                taints: self.chance(50),
                rerun: self.chance(15),
            },
            14 => self.pick(&[Command::Verify, Command::Verify, Command::Load]),
            15 => Command::List,
            16 | 17 => Command::DownOrphans {
                logs: self.chance(10),
                prune: self.chance(30),
            },
            23..26 => Command::Reset(StartFlags {
                server: self.start_flags().server,
                ..StartFlags::reset()
            }),
            26 => Command::SaveBaseline,
            27 => self.pick(&[Command::Stop, Command::Start, Command::Recover(None)]),
            28 => self.fail(),
            _ => Command::Down {
                logs: self.chance(10),
                prune: self.chance(50),
            },
        }
    }

    fn fail(&mut self) -> Command {
        let all = NodeSelector::new;
        let selectors = [
            all().pool("w"),
            all().pool("w").pool("many"),
            all().pool("control-plane"),
            all().zone("a"),
            all().labels("kind-config/pool"),
            all().node(&format!("{}-worker", self.name())),
        ];
        let modes = [
            FailureMode::Partition,
            FailureMode::Kill,
            FailureMode::Pause,
            FailureMode::Kubelet,
        ];
        Command::Fail(self.pick(&selectors), self.pick(&modes))
    }

    fn start_flags(&mut self) -> StartFlags {
        StartFlags {
            existing: self.pick(&[
                Existing::Refuse,
                Existing::Reuse,
                Existing::Recreate,
                Existing::ReuseOrRecreate,
            ]),
            reset: self.chance(20),
            rerun: self.chance(15),
            retain: self.chance(15),
            retries: self.pick(&[0, 0, 0, 1]),
            logs: self.chance(10),
            logs_when: self.pick(&[LogsWhen::Failure, LogsWhen::Always]),
            has_owner: self.chance(15),
            server: if self.chance(10) {
                KubeconfigServer::Container
            } else {
                KubeconfigServer::Host
            },
            kind_args: if self.chance(10) {
                vec![self.pick(&["--bogus", "stray", "--wait=1s"])]
            } else {
                Vec::new()
            },
        }
    }

    fn naming(&mut self) -> Naming {
        let name = self.name();
        let keys = if self.chance(35) {
            vec!["east", "west"]
        } else {
            Vec::new()
        };
        Naming {
            field: self.pick(&[
                NameField::Absent,
                NameField::Literal(name),
                NameField::Literal(name),
                NameField::Variable(name),
                NameField::Variable(""),
            ]),
            flag: self
                .chance(35)
                .then(|| if self.chance(25) { "" } else { self.name() }),
            ambient: self.chance(10).then(|| self.name()),
            picked: (!keys.is_empty() && self.chance(15)).then_some("west"),
            keys,
            is_misspelt: false,
            names_the_file: self.chance(30),
        }
    }

    /// All of a topology but its names. `ports` goes to the last cluster.
    fn fields(&mut self) -> Value {
        let mut pool = json!({"count": self.pick(&[0, 1, 1, 2, 2])});
        json_patch::merge(&mut pool, &self.changeable_in_place());
        let mut fields = json!({"pools": {"w": pool}});
        let steps = [
            json!({"apply": "manifest.yaml"}),
            json!({"exec": ["echo", "${node.name}"]}),
            json!({"run": ["/bin/sh", "--kubeconfig", "${KUBECONFIG}", "--token=${TOKEN}"]}),
            json!({"run": ["/bin/sh", "fail"]}),
            json!({"run": ["/no/such/program"]}),
            json!({"apply": "absent.yaml"}),
            json!({"apply": "broken.yaml"}),
        ];
        let options = [
            (
                20,
                json!({"last": {"pools": {"control-plane": {"ports": [format!("{}:80", self.pick(&PORTS[..2]))]}}}}),
            ),
            (25, json!({"localRegistry": true})),
            (20, json!({"fastStart": true})),
            (
                10,
                json!({"fastFailover": true, "clusterApi": {"namespace": "a"}, "allNodes": {"machineTemplate": {"kind": "DevMachineTemplate", "name": "a"}}}),
            ),
            (8, json!({"pools": {"control-plane": {"count": 3}}})),
            (20, json!({"pools": {"w": {"zones": ["a", "b"]}}})),
            (
                15,
                json!({"engine": {"network": {"name": self.pick(&["kind", "own"]), "subnets": ["172.30.0.0/16"]}}}),
            ),
            (15, json!({"engine": {"extraNetworks": {"extra": {}}}})),
            (
                15,
                json!({"loadImages": [self.pick(&["app:dev", "app:dev", "app:dev", "absent:dev"])]}),
            ),
            (
                15,
                json!({"setup": [steps[0], {"wait": "configmap/settings"}, self.pick(&steps[1..3])]}),
            ),
            (12, json!({"last": {"setup": [self.pick(&steps)]}})),
            (
                10,
                json!({"allNodes": {"sysctls": {"net.ipv4.ip_unprivileged_port_start": self.pick(&["80", "0x63"])}}}),
            ),
            (
                8,
                json!({"pools": {"many": {"simulated": true, "count": self.pick(&[1, 3])}}}),
            ),
            (
                6,
                json!({"last": {"image": self.pick(&["mine/node:v1.34.0", "absent/node:v1.34.0"])}}),
            ),
        ];
        for (percent, patch) in options {
            if self.chance(percent) {
                json_patch::merge(&mut fields, &patch);
            }
        }
        for patch in self.harness_fields() {
            if self.chance(10) {
                json_patch::merge(&mut fields, &patch);
            }
        }
        fields
    }

    /// The fields that take the place of a cluster script.
    fn harness_fields(&mut self) -> [Value; 9] {
        let range = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "range"}, "data": {"range": "${network.freeRange}"}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": {"containers": [{"name": "app", "image": "app:dev"}]}});
        let steps = json!([
            {"name": "a chart", "helm": {"chart": "chart", "namespace": "shop", "set": {"token": "${TOKEN}"}}},
            {"manifest": range, "namespace": "shop"},
            {"apply": ["manifest.yaml"], "when": {"equals": ["${cluster.index}", "0"]}},
            {"run": ["/bin/sh", "fail", "${UNSET}"], "when": "${UNSET:-}"},
            {"run": ["/bin/sh", "${cluster.kubeconfig}"], "inputs": "chart/**"},
            {"exec": ["echo", "${node.ip}", "always"], "always": true},
        ]);
        let image = self.pick(&[
            json!({"image": "op:dev", "build": "chart"}),
            json!({"image": "db:1", "pull": true}),
            json!({"image": "absent:1", "pull": true}),
        ]);
        let hook = json!({"run": ["/bin/sh", "--token=${TOKEN}", self.pick(&["hook", "fail"])]});
        [
            json!({"setup": steps}),
            json!({"loadImages": ["app:dev"], "setup": [{"manifest": pod}]}),
            json!({"last": {"loadImages": [image]}}),
            json!({"coreDNS": {"hosts": {"db.test": self.pick(&["10.0.0.5", "10.0.0.6"])}, "forward": ["1.1.1.1"], "extra": "log"}}),
            json!({"registries": {"docker.io": {"cache": true}}}),
            json!({"registries": {"quay.io": {"mirrors": ["http://absent:5000"]}}}),
            json!({"sharedSetup": [hook]}),
            json!({"onFailure": [hook]}),
            json!({"teardown": [hook, {"exec": ["teardown"]}]}),
        ]
    }

    /// The fields of a pool that a running cluster can take.
    fn changeable_in_place(&mut self) -> Value {
        json!({
            "labels": {
                "tier": self.pick(&[None, Some("a"), Some("b")]),
                "id": self.pick(&[None, None, Some("${node.name}")]),
                "node-role.kubernetes.io/edge": self.pick(&[None, None, Some("")]),
            },
            "taints": self.pick(&[None, None, Some(["spot:PreferNoSchedule"]), Some(["spot=yes:PreferNoSchedule"])]),
            "annotations": {"note": self.pick(&[None, None, Some("${pool.name}")])},
            "resources": self.chance(10).then(|| json!({"cpu": self.pick(&["500m", "2"]), "example.com/gpu": 1})),
        })
    }
}

fn cleanup_by_another(of_orphans: bool) -> Typed {
    let command = if of_orphans {
        Command::DownOrphans {
            logs: false,
            prune: true,
        }
    } else {
        Command::Down {
            logs: false,
            prune: true,
        }
    };
    let field = NameField::Literal("another");
    let naming = Naming {
        field,
        flag: None,
        ambient: None,
        keys: Vec::new(),
        is_misspelt: false,
        picked: None,
        names_the_file: false,
    };
    Typed {
        command,
        input: input(&naming, json!({})),
        naming,
        fault: None,
    }
}

fn input(naming: &Naming, mut fields: Value) -> Input {
    let of_last = fields
        .as_object_mut()
        .unwrap()
        .remove("last")
        .unwrap_or(json!({}));
    if let [first, last] = naming.keys[..] {
        fields[if naming.is_misspelt {
            "clustres"
        } else {
            "clusters"
        }] = json!({first: {}, last: of_last});
    } else {
        json_patch::merge(&mut fields, &of_last);
    }
    let mut variable = "";
    match naming.field {
        NameField::Absent => {}
        NameField::Literal(name) => fields["name"] = name.into(),
        NameField::Variable(value) => (fields["name"], variable) = ("${N}".into(), value),
    }
    Input {
        topology: fields.to_string(),
        name: naming.flag.map(String::from),
        ambient_name: naming.ambient.map(String::from),
        cluster: naming.picked.map(String::from),
        variable: variable.into(),
        names_the_file: naming.names_the_file,
        has_own_kubeconfig: false,
        is_other_file: false,
    }
}
