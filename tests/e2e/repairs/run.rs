//! One `run` of the engine, with an audit trail of its own.

use crate::support::*;

pub struct Run {
    pub process: Running,
    cluster: Cluster,
    folder: Scratch,
    plan: String,
}

pub struct Ended {
    pub output: Output,
    pub report: Value,
    pub writes: Vec<Request>,
    cluster: Cluster,
    plan: String,
}

impl Run {
    /// `policy` and `step` are the insides of YAML flow mappings.
    pub fn start(cluster: &Cluster, policy: &str, step: &str) -> Result<Self> {
        Self::with(cluster, format!("{{{policy}, steps: [{{{step}}}]}}"), &[])
    }

    pub fn with(cluster: &Cluster, plan: String, variables: &[(&str, String)]) -> Result<Self> {
        let (cluster, folder) = (cluster.with_new_provider()?, Scratch::new("repair")?);
        let file = folder.write("plan.yaml", &plan)?;
        let process = (variables.iter())
            .fold(Invocation::of(BINARY), |it, (name, value)| {
                it.env(name, value)
            })
            .args(["run", "--yes"])
            .arg(file)
            .arg("--kubeconfig")
            .arg(cluster.kubeconfig(cluster.provider())?)
            .arg("--report")
            .arg(folder.join("report.json"))
            .limit(seconds(120))
            .spawn()?;
        Ok(Self {
            process,
            cluster,
            folder,
            plan,
        })
    }

    #[track_caller]
    pub fn succeeds(self) -> Result<Ended> {
        self.ends_with(0)
    }

    #[track_caller]
    pub fn fails(self) -> Result<Ended> {
        self.ends_with(1)
    }

    #[track_caller]
    fn ends_with(mut self, code: i32) -> Result<Ended> {
        let output = self.process.wait()?;
        assert_eq!(output.code, Some(code), "{output}");
        Ok(Ended {
            output,
            report: serde_json::from_slice(&std::fs::read(self.folder.join("report.json"))?)?,
            writes: self.cluster.writes()?,
            cluster: self.cluster,
            plan: self.plan,
        })
    }
}

impl Ended {
    /// The same run again, with the values that its message gave to these variables.
    pub fn again_with(&self, names: &[&str]) -> Result<Run> {
        let variables = crate::advice::variables(&self.output.text(), names);
        ensure!(
            variables.is_empty() == names.is_empty(),
            "none of {names:?} is advised:\n{}",
            self.output
        );
        Run::with(&self.cluster, self.plan.clone(), &variables)
    }

    /// `repair name` for each repair.
    pub fn repaired(&self) -> Vec<String> {
        let line = |it: &Value| format!("{} {}", it.text("/repair"), it.text("/object/name"));
        let repaired = self.report.items("/steps/0/repaired");
        repaired.iter().map(line).collect()
    }

    /// The names of the objects whose finalizers were forced, sorted.
    pub fn forced(&self) -> Vec<&str> {
        let forced = self.report.items("/steps/0/forced").iter();
        let mut names: Vec<_> = forced.map(|it| it.text("/object/name")).collect();
        names.sort_unstable();
        names
    }

    pub fn blockages(&self) -> &[Value] {
        self.report.items("/steps/0/blocking")
    }

    /// The repairs that the explanations suggest.
    pub fn suggested(&self) -> Vec<&str> {
        let repairs = self.blockages().iter();
        let repairs = repairs.flat_map(|it| it.items("/remedy/repair"));
        repairs.filter_map(Value::as_str).collect()
    }

    /// Asserts that nothing was repaired, and that no write went to any other kind than these.
    #[track_caller]
    pub fn wrote_only_to(&self, kinds: &[&str]) -> &Self {
        assert_eq!(self.repaired(), [""; 0], "{}", self.output);
        for write in &self.writes {
            assert!(kinds.contains(&write.kind.as_str()), "{write:?}");
        }
        self
    }
}
