variable "pool_folder" {
  description = "The folder that the simulated node pool watches."
  type        = string
}

variable "helm_timeout" {
  description = "How many seconds Helm waits for an add-on to come or go."
  type        = number
  default     = 300
}
