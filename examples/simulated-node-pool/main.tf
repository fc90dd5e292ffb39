# Stands in for a cloud node pool, such as google_container_node_pool. The test bed runs nodes
# while the file "wanted" exists, and answers with the file "running".

variable "folder" {
  description = "The folder that the test bed's node pool watches."
  type        = string
}

variable "kubeconfig" {
  description = "For a pool that stands in for its cluster too: the path of the kubeconfig file."
  type        = string
  default     = ""
}

resource "terraform_data" "nodes" {
  input = var.folder

  provisioner "local-exec" {
    working_dir = self.input
    command     = "touch wanted; until [ -e running ]; do sleep 0.1; done"
  }

  provisioner "local-exec" {
    when        = destroy
    working_dir = self.input
    command     = "rm -f wanted; while [ -e running ]; do sleep 0.1; done"
  }
}

output "id" {
  description = "Refer to this to be destroyed before the nodes."
  value       = terraform_data.nodes.id
}

output "kubeconfig" {
  description = "Like a real cluster's address, it is unknown in a plan that creates or replaces the nodes."
  value       = terraform_data.nodes.id != "" ? var.kubeconfig : ""
}
