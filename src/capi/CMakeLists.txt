kiln_add_layer(capi USES support plan compiler ops)
