kiln_add_layer(runtime USES support target compiler device)
