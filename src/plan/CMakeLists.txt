kiln_add_layer(plan USES support target problem)
