kiln_add_layer(problem USES support)
